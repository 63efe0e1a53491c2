// A surface that pans with a drag and zooms to the cursor.

const MARGIN = 16, CLICK_PIXELS = 4, LEAST_ZOOM = 0.05, MOST_ZOOM = 2.5, READABLE_ZOOM = 0.8;

/** Follow a press. `ended` is told whether it was a drag or a click. */
function track(press, moved, ended) {
  const following = new AbortController(), options = { signal: following.signal };
  let dragged = false;
  addEventListener("pointermove", (event) => {
    dragged ||= Math.hypot(event.clientX - press.clientX, event.clientY - press.clientY) > CLICK_PIXELS;
    if (dragged) moved(event);
  }, options);
  for (const type of ["pointerup", "pointercancel"]) {
    addEventListener(type, (event) => {
      following.abort();
      ended(event, dragged);
    }, options);
  }
}

function curve(from, to) {
  const pull = Math.max(36, Math.abs(to.x - from.x) / 2);
  return `M${from.x},${from.y}C${from.x + pull},${from.y} ${to.x - pull},${to.y} ${to.x},${to.y}`;
}

class Board {
  x = 0;
  y = 0;
  zoom = 1;

  /** `clicked` gets the element under a press that did not pan, or the card on which Enter or Space is pressed. */
  constructor(frame, clicked) {
    this.frame = frame;
    this.world = frame.appendChild(element("div.world"));
    frame.addEventListener("pointerdown", (press) => {
      const { x, y } = this;
      track(press,
        (event) => this.look(x + event.clientX - press.clientX, y + event.clientY - press.clientY, this.zoom),
        (_, dragged) => dragged || clicked(press.target));
    });
    frame.addEventListener("keydown", (event) => {
      if (event.key !== "Enter" && event.key !== " ") return;
      event.preventDefault();
      clicked(event.target);
    });
    frame.addEventListener("focusin", ({ target }) => target.matches(":focus-visible") && this.bringIn(target));
    frame.addEventListener("wheel", (event) => {
      event.preventDefault();
      const pixels = event.deltaY * (event.deltaMode ? 32 : 1), at = this.pointOf(event);
      const zoom = Math.min(Math.max(this.zoom * 2 ** (-pixels / 400), LEAST_ZOOM), MOST_ZOOM);
      this.look(this.x + at.x * (this.zoom - zoom), this.y + at.y * (this.zoom - zoom), zoom);
    }, { passive: false });
  }

  look(x, y, zoom) {
    Object.assign(this, { x, y, zoom });
    this.world.style.transform = `translate(${x}px, ${y}px) scale(${zoom})`;
  }

  pointOf({ clientX, clientY }) {
    const { left, top } = this.frame.getBoundingClientRect();
    return { x: (clientX - left - this.x) / this.zoom, y: (clientY - top - this.y) / this.zoom };
  }

  /** Pan just so far that a card is in view. */
  bringIn(card) {
    const inner = card.getBoundingClientRect(), outer = this.frame.getBoundingClientRect();
    const shift = (start, end) => Math.max(outer[start] + 8 - inner[start], Math.min(outer[end] - 8 - inner[end], 0));
    this.look(this.x + shift("left", "right"), this.y + shift("top", "bottom"), this.zoom);
  }

  /** Show these boxes. What is too large to show at the zoom `least` is shown from its top left. */
  fit(boxes, least = LEAST_ZOOM) {
    if (!boxes.length) return;
    const [x, y] = ["x", "y"].map((axis) => Math.min(...boxes.map((box) => box[axis])));
    const width = Math.max(...boxes.map((box) => box.x + box.width)) - x;
    const height = Math.max(...boxes.map((box) => box.y + box.height)) - y;
    const across = this.frame.clientWidth - 2 * MARGIN, down = this.frame.clientHeight - 2 * MARGIN;
    const zoom = Math.max(least, Math.min(1.1, across / width, down / height));
    const margin = (room, length) => MARGIN + Math.max(room - length * zoom, 0) / 2;
    this.look(margin(across, width) - x * zoom, margin(down, height) - y * zoom, zoom);
  }
}
