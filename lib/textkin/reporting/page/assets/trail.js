"use strict";

/* The steps that the reader has taken, kept in time with the browser's Back and Forward. */
class Trail {
  /* `leave(step)` is called before a step gives way to another, and `resume(step)` on a return to it. */
  constructor(leave, resume) {
    Object.assign(this, { leave, resume, steps: [], depth: 0 });
    // In a notebook's frame, the history is the notebook's.
    this.usesHistory = window === window.top;
    this.adopt(this.usesHistory ? history.state : null);
    if (this.usesHistory) addEventListener("popstate", (event) => this.returnTo(event.state));
  }

  get step() {
    return this.steps[this.depth];
  }

  /* After a reload, the history is all that is left of a step. */
  adopt(state) {
    const { depth = 0, kind = "home", subject = null } = state ?? {};
    this.depth = depth;
    this.steps[depth] ??= { kind, subject, shown: {} };
  }

  returnTo(state) {
    this.leave(this.step);
    this.adopt(state);
    this.resume(this.step);
  }

  push(step) {
    this.leave(this.step);
    this.steps.length = ++this.depth;
    this.steps.push({ shown: {}, ...step });
    this.record("pushState");
  }

  record(method = "replaceState") {
    if (this.usesHistory) history[method]({ depth: this.depth, kind: this.step.kind, subject: this.step.subject }, "");
  }

  /* To the last step that showed something else. A jump to a section is a step too, and changes no view. */
  back() {
    let depth = this.depth - 1;
    while (depth > 0 && this.steps[depth]?.kind === this.step.kind && this.steps[depth].subject === this.step.subject) depth--;
    if (this.usesHistory) history.go(depth - this.depth);
    else this.returnTo({ depth });
  }
}
