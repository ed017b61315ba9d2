// The controls. The position is in bytes allocated, and is the same for all panels.

const films = await loadFilms();
const control = (id) => document.getElementById(id);
const end = Math.max(1, ...films.map((film) => film.scenes.at(-1)?.position ?? 0));
const panels = films.map((film) => new Panel(film, pauseAt));
// Long enough to read the collections of a short film, and never over two minutes.
const playMillis = Math.min(120, Math.max(20, Math.max(...films.map((film) => film.stops.length)))) * 1000;

let position = 0;
let view = views[0];
let stops = []; // the positions of the collections that are shown
let playing = 0; // the request for the next frame

function seek(to) {
  position = Math.max(0, Math.min(end, to));
  control("position").value = (position / end) * control("position").max;
  control("allocated").textContent = `${size(position)} of ${size(end)}`;
  for (const panel of panels) panel.show(position, view);
}

function pause() {
  cancelAnimationFrame(playing);
  playing = 0;
  control("play").textContent = "Play";
}

function pauseAt(to) {
  pause();
  seek(to);
}

function play() {
  if (position === end) seek(0);
  control("play").textContent = "Pause";
  let last;
  const advance = (now) => {
    const elapsed = Math.min(now - (last ?? now), 100); // a hidden tab gets no frames
    last = now;
    seek(position + (elapsed / playMillis) * end * control("speed").value);
    if (position === end) pause();
    else playing = requestAnimationFrame(advance);
  };
  playing = requestAnimationFrame(advance);
}

const toggle = () => (playing ? pause() : play());
const next = () => pauseAt(stops.find((stop) => stop > position) ?? end);
const previous = () => pauseAt(stops.findLast((stop) => stop < position) ?? 0);

function choose(index) {
  view = views[index];
  control("views").querySelectorAll("input")[index].checked = true;
  const present = new Set();
  for (const { picture, before } of films.flatMap((film) => film.scenes)) {
    for (const shown of [picture, before].filter(Boolean)) {
      for (let i = 0; i < tileCount(shown); i++) present.add(view.classify(tileAt(shown, i)));
    }
  }
  fillLegend(control("legend"), view.classes.filter((entry) => present.has(entry)));
  seek(position);
}

function showChosen() {
  const shown = panels.filter((panel) => !panel.element.hidden);
  stops = shown.flatMap(({ film }) => film.stops.map((scene) => scene.position)).sort((a, b) => a - b);
  for (const panel of panels) panel.longest = Math.max(1, ...shown.map(({ film }) => film.timeline.length));
  seek(position);
}

function onKey(event) {
  const typing = event.target.matches("select");
  const pressing = event.target.matches("button, [type=checkbox]") && event.key === " ";
  if (typing || pressing || event.ctrlKey || event.metaKey || event.altKey) return;
  const scrub = (share) => () => pauseAt(position + share * end);
  const action = {
    " ": toggle,
    ArrowRight: event.shiftKey ? scrub(0.005) : next,
    ArrowLeft: event.shiftKey ? scrub(-0.005) : previous,
    Home: () => pauseAt(0),
    End: () => pauseAt(end),
    ...Object.fromEntries(views.map((_, i) => [i + 1, () => choose(i)])),
  }[event.key];
  if (!action) return;
  event.preventDefault();
  action();
}

views.forEach(({ name }, i) => {
  const label = document.createElement("label");
  const radio = Object.assign(document.createElement("input"), { type: "radio", name: "view" });
  radio.addEventListener("change", () => choose(i));
  label.append(radio, name);
  control("views").append(label);
});
// Of many collectors, three that work in different ways are shown first.
const first = films.filter((film) => ["serial", "g1", "immix"].includes(film.collector));
for (const { film, element } of films.length > 1 ? panels : []) {
  element.hidden = films.length > 4 && first.length > 1 && !first.includes(film);
  const label = document.createElement("label");
  const box = Object.assign(document.createElement("input"), { type: "checkbox", checked: !element.hidden });
  box.addEventListener("change", () => {
    element.hidden = !box.checked;
    showChosen();
  });
  label.append(box, film.collector);
  control("collectors").append(label);
}
// A control that was clicked gives the keys back to the page.
control("controls").addEventListener("click", (event) => {
  if (event.detail && event.target.matches("button, input")) event.target.blur();
});
control("speed").addEventListener("change", ({ target }) => target.blur());
control("play").addEventListener("click", toggle);
control("next").addEventListener("click", next);
control("previous").addEventListener("click", previous);
control("position").addEventListener("input", ({ target }) => pauseAt((target.value / target.max) * end));
document.addEventListener("keydown", onKey);
window.addEventListener("resize", () => seek(position));
control("panels").replaceChildren(...panels.map((panel) => panel.element));

// It opens on the first collection that every film has reached, since an empty heap shows nothing.
position = Math.max(0, ...panels.map(({ film, element }) => (!element.hidden && film.stops[0]?.position) || 0));
showChosen();
choose(0);
