// One collector's part of the page.

class Panel {
  // seek moves all panels to a position.
  constructor(film, seek) {
    this.film = film;
    this.longest = 1; // the length of the longest timeline that is shown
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
        const time = timeUnder(event, this.longest);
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
    const shown = stops.filter((stop) => stop.number).length;
    return [
      failure && `The trial failed: ${failure}.`,
      shown < collections && `${shown} of its ${collections} collections are shown.`,
      lanes < timeline.mutators && `${lanes} of its ${timeline.mutators} threads have a lane.`,
    ].filter(Boolean);
  }

  explainTiles(selector, current) {
    for (const type of ["pointerdown", "pointermove"]) {
      this.part(selector).addEventListener(type, ({ target, offsetX, offsetY }) => {
        this.pointer = { target, offsetX, offsetY, current };
        this.showFacts();
      });
    }
  }

  // The pointer may rest while the picture under it changes.
  showFacts() {
    const picture = this.pointer?.current();
    const index = picture ? tileUnder(this.pointer, picture) : -1;
    this.part(".facts").textContent = index < 0 ? "Point at a tile for its facts." : tileFacts(this.film, picture, index);
  }

  show(position, view) {
    const { film } = this;
    this.scene = latest(film.scenes, position) ?? film.scenes[0];
    this.stop = latest(film.stops, position);
    if (!this.scene || this.element.hidden) return;
    const { picture, time } = this.scene;
    this.part(".state").textContent = `${duration(time)}: ${size(picture.used)} of ${size(picture.committed)} in use`;
    drawMap(this.part(".map"), picture, view);
    drawTimeline(this.part(".timeline"), film, time, this.longest);
    this.showCollection(position, view);
    this.showFacts();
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
    this.part("h3").textContent = stop.number ? `${stop.number} of ${film.collections}: ${stop.title}` : stop.title;
    for (const [name, picture] of [["before", stop.before], ["after", stop.picture]]) {
      drawMap(this.part(`.${name}`), picture, view);
      this.part(`.${name} + figcaption`).textContent = `${size(picture.used)} ${name}`;
    }
  }
}
