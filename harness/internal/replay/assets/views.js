// The ways to colour tiles. Hues are Okabe and Ito's, and the map names its parts too, so that nothing
// depends on telling colours apart.

// In the order of vm.Use.
const uses = [
  { name: "not committed", colour: "#ffffff" },
  { name: "free", colour: "#b9c0ca" },
  { name: "objects of any age", colour: "#4b5bb5" },
  { name: "Eden", colour: "#e69f00", letter: "E" },
  { name: "survivors", colour: "#009e73", letter: "S" },
  { name: "old", colour: "#0072b2", letter: "O" },
  { name: "large objects", colour: "#cc79a7", letter: "L" },
  { name: "kept for copies", colour: "#56b4e9", letter: "to" },
  { name: "to be evacuated", colour: "#7a1f4f", letter: "×" },
];
const uncommitted = uses[0];
const survivors = uses[4];

const empty = { name: "empty", colour: "#b9c0ca" };
const fresh = { name: "new since the last collection", colour: "#f0d030", letter: "new" };
const older = { name: "older", colour: "#440154" };
const ages = [
  [1, "1", "#7ad151"], [2, "2", "#35b779"], [4, "3–4", "#21918c"], [8, "5–8", "#2c728e"], [15, "9–15", "#3b528b"],
].map(([most, letter, colour]) => ({ most, letter, colour, name: `age ${letter}` }));

const fullness = ["#c6dbef", "#9ecae1", "#4292c6", "#08519c"].map((colour, i) => ({
  colour,
  name: `${25 * i}–${25 * i + 25}% full`,
}));
const full = { name: "full", colour: "#08214b" };

const hues = ["#e69f00", "#0072b2", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#f0e442", "#222222"];
const threads = Array.from({ length: 255 }, (_, i) => ({
  name: i < 254 ? `thread ${i}` : "a later thread",
  colour: hues[i % hues.length],
  letter: i < 254 ? String(i) : "",
}));
const unowned = { name: "not allocated since the last collection", colour: "#8a929e" };

function ageOf(tile) {
  if (uses[tile.use] === survivors) return ages.find((age) => tile.age <= age.most);
  return tile.owner ? fresh : older;
}

const whenUsed = (classify) => (tile) => (tile.fill ? classify(tile) : empty);

// A view lists its classes for the legend, and puts each tile in one.
const views = [
  { name: "Space", classes: uses.slice(1), classify: (tile) => uses[tile.use] },
  { name: "Age", classes: [fresh, ...ages, older], classify: whenUsed(ageOf) },
  {
    name: "Fullness",
    classes: [...fullness, full],
    classify: whenUsed((tile) => fullness[Math.floor(tile.fill * 4)] ?? full),
  },
  {
    name: "Thread",
    classes: [...threads.slice(0, hues.length), unowned],
    classify: whenUsed((tile) => threads[tile.owner - 1] ?? unowned),
  },
];

function tileFacts(film, picture, index) {
  const tile = tileAt(picture, index);
  const facts = [uses[tile.use].name];
  if (uses[tile.use] !== uncommitted) {
    facts.push(tile.fill ? `${Math.max(1, Math.round(100 * tile.fill))}% in use` : "empty");
  }
  if (uses[tile.use] === survivors && tile.fill) facts.push(`mean age ${tile.age}`);
  if (tile.owner) facts.push(`allocated by ${threads[tile.owner - 1].name} since the last collection`);
  return `The ${size(film.tileBytes)} at ${size(index * film.tileBytes)}: ${facts.join(", ")}.`;
}

function fillLegend(element, classes) {
  element.replaceChildren(...classes.map(({ name, colour }) => {
    const entry = document.createElement("span");
    const swatch = document.createElement("i");
    swatch.style.background = colour;
    entry.append(swatch, name);
    return entry;
  }));
}
