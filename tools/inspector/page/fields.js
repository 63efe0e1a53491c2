// The fields of one node. They outlast the program's answers, which would otherwise swallow typing and clicks.

class Field {
  /** `send` is given each new value, and what to tell if that is refused. Without it, the field is read-only. */
  constructor({ name, value, choices = [] }, send) {
    const common = { name, disabled: !send };
    this.property = typeof value === "boolean" ? "checked" : "value";
    this.input = this.property === "checked" ? element("input", { ...common, type: "checkbox" })
      : choices.length ? element("select", common, choices.map((choice) => element("option", { value: choice }, choice)))
      : element("input", { ...common, spellcheck: false, autocomplete: "off" });
    this.label = element("label.field", name, this.input);
    this.input.oninput = () => (this.typing = true);
    this.input.onblur = () => (this.typing = false);
    this.input.onchange = () => {
      this.typing = false;
      this.refuse(undefined);
      send(this.input[this.property], (reason) => this.refuse(reason));
    };
    this.input.onkeydown = ({ key }) => {
      if (key !== "Escape") return;
      this.typing = false;
      this.refuse(undefined);
      this.show(this.value);
    };
    this.show(value);
  }

  /** What is being typed stays, and so does what was refused, to be put right. */
  show(value) {
    const { input } = this;
    this.value = value;
    if (this.typing || this.refused || input[this.property] === value) return;
    if (input.options && ![...input.options].some((option) => option.value === value)) input.append(element("option", { value }, value));
    input[this.property] = value;
  }

  refuse(reason) {
    this.refused = reason;
    this.input.setAttribute("aria-invalid", Boolean(reason));
    this.input.title = reason ?? ""; // text under it would move the fields while one is being clicked
  }
}
