// Recent frames as bars of their CPU and GPU time, and the chain of each as a list.

const VERBS = {
  change: "Objects:", edit: "Edit", inherit: "Inherit", upload: "Upload", measure: "Measure", follow: "Follow", dispatch: "Derive",
};
const MOST_STEPS = 60;

const timeOf = (frame) => frame.cpu + frame.gpu;

/** Heights follow the square root of time, so that a slow frame stands out and leaves the others visible. */
function drawTimeline(frames, current, choose) {
  const slowest = frames.reduce((a, b) => (timeOf(b) > timeOf(a) ? b : a), frames[0]), bars = byId("bars");
  const before = bars.querySelector(".current"), focused = bars.contains(document.activeElement);
  while (bars.children.length > frames.length) bars.lastChild.remove();
  frames.forEach((frame, index) => {
    const bar = bars.children[index] ?? bars.appendChild(element("button", element("i"), element("i.dirty")));
    const time = timeOf(frame), percent = 100 / (Math.sqrt(time * timeOf(slowest)) || 1);
    bar.firstChild.style.height = `${Math.max(time - frame.updating, 0) * percent}%`;
    bar.lastChild.style.height = `${frame.updating * percent}%`;
    bar.lastChild.hidden = !frame.steps.length;
    bar.classList.toggle("current", frame.number === current?.number);
    bar.tabIndex = frame.number === current?.number ? 0 : -1;
    bar.title = `Frame ${frame.number}: ${duration(time)}; ${frame.work}`;
    bar.onclick = () => choose(frame);
  });
  const now = bars.querySelector(".current");
  if (now && now !== before) {
    if (now.offsetLeft < bars.scrollLeft || now.offsetLeft + now.offsetWidth > bars.scrollLeft + bars.clientWidth) {
      bars.scrollLeft = now.offsetLeft - bars.clientWidth / 2;
    }
    if (focused) now.focus({ preventScroll: true });
  }
  fill(byId("scale"), slowest && [1, 1 / 4, 0].map((part) => element("span", part ? duration(part * timeOf(slowest)) : "0")));
  Object.assign(byId("slowest"), {
    hidden: frames.length < 2,
    textContent: slowest && `Slowest: frame ${slowest.number}, ${duration(timeOf(slowest))}`,
    onclick: () => choose(slowest),
  });
  fill(byId("frame-summary"), current ? [
    element("b", `Frame ${current.number}`), ` · CPU ${duration(current.cpu)}`, current.gpu && ` · GPU ${duration(current.gpu)}`,
  ] : "No frame has been drawn yet");
}

/** `name` takes the place of the character that stands for the object in answers that like objects share. */
function chainList(steps, choose, name = "") {
  const own = (text) => text.replaceAll("\0", () => name);
  const items = steps.slice(0, MOST_STEPS).map((step) => element(`li.${step.kind}`,
    element("button", { onclick: () => choose(step.node) }, `${VERBS[step.kind]} `, element("b", step.what),
      element("small", [step.amount, !step.names && own(step.objects)].filter(Boolean).join(" · "))),
    step.names && element("details", element("summary", own(step.objects)), own(step.names))));
  const more = steps.length - items.length;
  return items.length > 0 && element("ol.chain", items, more && element("li", `and ${counted(more, "more step")}`));
}
