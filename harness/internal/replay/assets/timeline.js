// Draws a lane for each mutator and one for the collector, on a scale of time that all panels share.

const marks = {
  running: { name: "running", colour: "#c9d6e4" },
  pauses: { name: "pause", colour: "#d55e00" },
  fullPauses: { name: "full pause", colour: "#222222" },
  stalls: { name: "stalled", colour: "#cc79a7" },
  concurrent: { name: "concurrent phase", colour: "#009e73" },
  copying: { name: "concurrent copying", colour: "#7a1f4f" },
};
const laneNamesWidth = 52;
const axisHeight = 16;

function marksIn({ timeline }) {
  const present = { ...timeline, running: [1], stalls: timeline.lanes?.flatMap((lane) => lane.stalls ?? []) };
  return Object.keys(marks).filter((key) => present[key]?.length).map((key) => marks[key]);
}

function drawTimeline(canvas, { timeline }, now, longest) {
  const lanes = timeline.lanes ?? [];
  const step = Math.max(4, Math.min(13, Math.floor(110 / Math.max(1, lanes.length))));
  const mutatorsHeight = lanes.length * step;
  const height = mutatorsHeight + 13;
  const pen = penFor(canvas, height + axisHeight);
  const xOf = (time) => laneNamesWidth + (time / longest) * (canvas.clientWidth - laneNamesWidth - 1);
  const draw = (spans, mark, y, tall) => {
    pen.fillStyle = mark.colour;
    for (const [from, to] of spans ?? []) pen.fillRect(xOf(from), y, Math.max(xOf(to) - xOf(from), 0.5), tall);
  };
  const write = (text, x, y) => {
    pen.fillStyle = "#5b6472";
    pen.fillText(text, x, y);
  };
  pen.font = "11px system-ui, sans-serif";
  lanes.forEach((lane, i) => {
    draw([lane.life], marks.running, i * step, step - 1);
    // A stall is half as tall as a pause, so that shape tells them apart too.
    draw(lane.stalls, marks.stalls, (i + 0.25) * step, step / 2);
    if (i % Math.ceil(12 / step) === 0) write(`thread ${lane.mutator}`, 0, i * step + 6);
  });
  draw(timeline.concurrent, marks.concurrent, mutatorsHeight + 1, 11);
  draw(timeline.copying, marks.copying, mutatorsHeight + 1, 11);
  draw(timeline.pauses, marks.pauses, 0, height - 1);
  draw(timeline.fullPauses, marks.fullPauses, 0, height - 1);
  write("collector", 0, mutatorsHeight + 7);
  write("0", laneNamesWidth, height + 10);
  pen.textAlign = "right";
  write(duration(longest), canvas.clientWidth, height + 10);

  pen.fillStyle = "#1f6fd0";
  pen.fillRect(xOf(now) - 1, 0, 2, height);
  pen.fill(new Path2D(`M${xOf(now)} ${height - 2} l-5 7 h10 z`));
}

function timeUnder(event, longest) {
  return ((event.offsetX - laneNamesWidth) / (event.target.clientWidth - laneNamesWidth)) * longest;
}
