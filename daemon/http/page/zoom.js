// The scale of a picture of scopes or nodes, and the buttons that change it.

/** Unasked, a wide picture shrinks to fit only as far as its text stays legible. */
const LEAST_LEGIBLE = 0.72;
/** And a small one grows a little. */
const MOST_UNASKED = 1.25;
const LEAST = 0.1;
const MOST = 1.5;
const STEP = 1.25;
const WHEEL_PIXELS_PER_STEP = 100;

export class Zoom {
  #canvas;
  #buttons;
  #figure = null;
  /** What the user chose for this subject, if anything. */
  #chosen = null;

  constructor(canvas, buttons) {
    [this.#canvas, this.#buttons] = [canvas, buttons];
    const [out, fit, inward] = buttons.children;
    out.addEventListener('click', () => this.#choose(this.#scale() / STEP));
    fit.addEventListener('click', () => this.#choose(Math.min(MOST_UNASKED, ...this.#fits())));
    inward.addEventListener('click', () => this.#choose(this.#scale() * STEP));
    // A pinch on a touchpad arrives as this too.
    canvas.addEventListener('wheel', (event) => {
      if (!event.ctrlKey || !this.#figure) return;
      event.preventDefault();
      this.#choose(this.#scale() * STEP ** (-event.deltaY / WHEEL_PIXELS_PER_STEP));
    }, {passive: false});
  }

  /** Scales this element from now on; null for none. With `keep`, the user's choice stays. */
  attach(figure, keep) {
    this.#figure = figure;
    this.#buttons.hidden = !figure;
    if (!keep) this.#chosen = null;
    if (figure) figure.style.zoom = this.#scale();
  }

  /** The scales at which its width, and its height, just fit. */
  #fits() {
    const {width, height} = this.#figure.style;
    return [
      (this.#canvas.clientWidth - 1) / parseFloat(width),
      (this.#canvas.clientHeight - 1) / parseFloat(height),
    ];
  }

  #scale() {
    const [across, down] = this.#fits();
    const wanted = Math.min(across, down >= LEAST_LEGIBLE ? down : 1, MOST_UNASKED);
    return this.#chosen ?? Math.max(LEAST_LEGIBLE, wanted);
  }

  /** What is in the middle stays there. */
  #choose(scale) {
    const canvas = this.#canvas;
    const x = (canvas.scrollLeft + canvas.clientWidth / 2) / canvas.scrollWidth;
    const y = (canvas.scrollTop + canvas.clientHeight / 2) / canvas.scrollHeight;
    this.#figure.style.zoom = this.#chosen = Math.min(MOST, Math.max(LEAST, scale));
    canvas.scrollTo(
        x * canvas.scrollWidth - canvas.clientWidth / 2,
        y * canvas.scrollHeight - canvas.clientHeight / 2);
  }
}
