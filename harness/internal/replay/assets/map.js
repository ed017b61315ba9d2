// Draws a picture of the heap as rows of tiles.

// Sizes a canvas for the screen's pixels, and returns a pen that works in those of the page.
function penFor(canvas, height) {
  const scale = window.devicePixelRatio;
  canvas.width = Math.round(canvas.clientWidth * scale);
  canvas.height = Math.round(height * scale);
  canvas.style.height = `${height}px`;
  const pen = canvas.getContext("2d");
  pen.scale(scale, scale);
  pen.font = "600 11px system-ui, sans-serif";
  pen.textBaseline = "middle";
  return pen;
}

// A row is a power of two of tiles, so that regions line up.
function gridOf(canvas, picture) {
  const columns = canvas.clientWidth >= 450 ? 64 : 32;
  const rows = Math.ceil(tileCount(picture) / columns);
  const width = canvas.clientWidth / columns;
  return { columns, rows, width, height: Math.min(width * (columns / 32), 260 / rows) };
}

function drawMap(canvas, picture, view) {
  const grid = gridOf(canvas, picture);
  const pen = penFor(canvas, grid.rows * grid.height);
  const gap = grid.width >= 7 ? 1 : 0;
  for (let i = 0; i < tileCount(picture); i++) {
    const tile = tileAt(picture, i);
    const x = Math.round((i % grid.columns) * grid.width);
    const y = Math.round(Math.floor(i / grid.columns) * grid.height);
    const width = Math.round(((i % grid.columns) + 1) * grid.width) - x - gap;
    const height = Math.round((Math.floor(i / grid.columns) + 1) * grid.height) - y - gap;
    if (uses[tile.use] === uncommitted) {
      pen.fillStyle = "#d5dae1";
      pen.fillRect(x + width / 2, y + height / 2, 1, 1);
      continue;
    }
    const { colour } = view.classify(tile);
    pen.fillStyle = `${colour}38`;
    pen.fillRect(x, y, width, height);
    pen.fillStyle = colour;
    pen.fillRect(x, y + height * (1 - tile.fill), width, height * tile.fill);
  }
  labelRuns(pen, grid, picture, view);
}

// Labels each run of like tiles in the first of its rows that has room: by name once, then by letter.
function labelRuns(pen, grid, picture, view) {
  if (grid.height < 7 || grid.width < 6) return;
  const classOf = (i) => view.classify(tileAt(picture, i));
  const half = 6; // of a label's height
  const written = [];
  const named = new Set();
  for (let first = 0, end = 0; first < tileCount(picture); first = end) {
    const run = classOf(first);
    while (end < tileCount(picture) && classOf(end) === run) end++;
    if (!run.letter) continue;
    const rowEnd = Math.min(end, first - (first % grid.columns) + grid.columns);
    const start = Math.min(end - rowEnd, grid.columns) > rowEnd - first ? rowEnd : first;
    const room = (start === first ? rowEnd - first : Math.min(end - start, grid.columns)) * grid.width;
    const text = [run.name, run.letter].slice(named.has(run) ? 1 : 0)
      .find((words) => pen.measureText(words).width + 4 <= room);
    if (!text) continue;
    const width = pen.measureText(text).width + 4;
    const middle = (Math.floor(start / grid.columns) + 0.5) * grid.height;
    const y = Math.max(half, Math.min(middle, grid.rows * grid.height - half));
    let x = (start % grid.columns) * grid.width;
    const limit = x + room - width;
    for (const other of written) {
      if (Math.abs(other.y - y) < 2 * half && x < other.right && other.x < x + width) x = other.right + 2;
    }
    if (x > limit) continue;
    if (text === run.name) named.add(run);
    written.push({ x, y, right: x + width });
    pen.fillStyle = "#ffffffe6";
    pen.fillRect(x, y - half, width, 2 * half);
    pen.fillStyle = "#1d2430";
    pen.fillText(text, x + 2, y + 0.5);
  }
}

// Returns the tile under the pointer, or -1.
function tileUnder(event, picture) {
  const grid = gridOf(event.target, picture);
  const column = Math.min(grid.columns - 1, Math.floor(event.offsetX / grid.width));
  const index = Math.floor(event.offsetY / grid.height) * grid.columns + column;
  return index < tileCount(picture) ? index : -1;
}
