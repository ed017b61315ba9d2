// One collector's part of the page.

class Panel {
  // longest is the length of the longest film's timeline, and seek moves all panels to a position.
  constructor(film, longest, seek) {
    this.film = film;
    this.longest = longest;
    this.element = document.getElementById("panel").content.firstElementChild.cloneNode(true);
    this.part("h2").textContent = film.collector;
    this.part(".note").textContent = this.notes().join(" ");
    this.part(".note").classList.toggle("failure", Boolean(film.failure));
    fillLegend(this.part(".marks"), marksIn(film));

    this.explainTiles(".map", () => this.scene?.picture);
    this.explainTiles(".before", () => this.stop?.before);
    this.explainTiles(".after", () => this.stop?.picture);
    for (const type of ["pointerdown", "pointermove"]) {
      this.part(".timeline").addEventListener(type, (event) => {
        if (!event.buttons) return;
        const time = timeUnder(event, longest);
        seek(film.scenes.findLast((scene) => scene.time <= time)?.position ?? 0);
      });
    }
  }

  part(selector) {
    return this.element.querySelector(selector);
  }

  notes() {
    const { failure, stops, collections, timeline } = this.film;
    const lanes = timeline.lanes?.length ?? 0;
    return [
      failure && `The trial failed: ${failure}.`,
      stops.length < collections && `${stops.length} of its ${collections} collections are shown.`,
      lanes < timeline.mutators && `${lanes} of its ${timeline.mutators} threads have a lane.`,
    ].filter(Boolean);
  }

  explainTiles(selector, current) {
    for (const type of ["pointerdown", "pointermove"]) {
      this.part(selector).addEventListener(type, (event) => {
        const picture = current();
        const index = picture ? tileUnder(event, picture) : -1;
        if (index >= 0) this.part(".facts").textContent = tileFacts(this.film, picture, index);
      });
    }
  }

  show(position, view) {
    const { film } = this;
    this.scene = latest(film.scenes, position) ?? film.scenes[0];
    this.stop = latest(film.stops, position);
    if (!this.scene) return;
    const { picture, time } = this.scene;
    this.part(".state").textContent = `${duration(time)}: ${size(picture.used)} of ${size(picture.committed)} in use`;
    drawMap(this.part(".map"), picture, view);
    drawTimeline(this.part(".timeline"), film, time, this.longest);
    this.showCollection(position, view);
  }

  showCollection(position, view) {
    const { film, stop } = this;
    this.part(".collection").classList.toggle("now", stop?.position === position);
    this.part(".pair").hidden = !stop;
    this.part(".sentence").textContent = stop?.sentence ?? "";
    if (!stop) {
      this.part("h3").textContent = film.collections ? "No collection yet" : "It never collects";
      return;
    }
    this.part("h3").textContent = `${stop.number} of ${film.collections}: ${stop.title}`;
    for (const [name, picture] of [["before", stop.before], ["after", stop.picture]]) {
      drawMap(this.part(`.${name}`), picture, view);
      this.part(`.${name} + figcaption`).textContent = `${size(picture.used)} ${name}`;
    }
  }
}
