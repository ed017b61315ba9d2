// Reads the films that page.go packed, and finds scenes in them.

const bytesOf = (base64) => Uint8Array.from(atob(base64), (character) => character.charCodeAt(0));

async function loadFilms() {
  const packed = new Blob([bytesOf(document.getElementById("films").dataset.films)]);
  const films = await new Response(packed.stream().pipeThrough(new DecompressionStream("gzip"))).json();
  for (const film of films) {
    let last = -1;
    for (const scene of film.scenes) {
      // Scenes with no allocation between them still need positions of their own, to be stepped through.
      scene.position = Math.max(scene.allocated, last + 1);
      last = scene.position;
      for (const picture of [scene.picture, scene.before].filter(Boolean)) {
        picture.tiles = bytesOf(picture.tiles);
      }
    }
    film.stops = film.scenes.filter((scene) => scene.before);
  }
  return films;
}

const latest = (scenes, position) => scenes.findLast((scene) => scene.position <= position);

const tileCount = (picture) => picture.tiles.length / 3;

function tileAt(picture, index) {
  const { tiles } = picture;
  const at = 3 * index;
  return { use: tiles[at] >> 4, age: tiles[at] & 15, fill: tiles[at + 1] / 255, owner: tiles[at + 2] };
}

function size(bytes) {
  const power = Math.min(3, Math.floor(Math.log2(Math.max(bytes, 1)) / 10));
  const value = bytes / 1024 ** power;
  return `${value >= 100 ? Math.round(value) : Number(value.toPrecision(3))} ${["B", "KiB", "MiB", "GiB"][power]}`;
}

function duration(micros) {
  const [value, unit] = micros >= 1e6 ? [micros / 1e6, "s"] : [micros / 1e3, "ms"];
  return `${Number(value.toPrecision(3))} ${unit}`;
}
