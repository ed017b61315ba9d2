// Orders pass through JSON into a table of 6,000 sessions.
var seed=1; function r(n){seed=(seed*48271)%2147483647; return seed%n}
var sessions={}, order=[], total=0;
for (var i=0;i<150000;i++){ var o={id:i,user:"u"+r(100000),items:[]};
 for(var j=r(6);j>=0;j--) o.items.push({sku:"s"+r(9999),n:r(9)});
 var t=JSON.stringify(o); total+=t.length; var k="k"+r(6000); sessions[k]=JSON.parse(t); }
print(total);
