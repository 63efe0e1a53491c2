// Tabs, keys, and following a running scene.

const POLL_MILLISECONDS = 200;

for (const [name, pixels] of Object.entries(state.sizes)) document.body.style.setProperty(`--${name}`, `${pixels}px`);
byId("title").textContent = state.title;
document.title = [state.title, "deltaview"].filter(Boolean).join(" - ");

const tabs = { dependencies: new Dependencies(), passes: state.draft ? new Editing() : new Passes() };
let tab, latestFrame, known = {};

function open(name) {
  tab = tabs[name];
  for (const button of document.querySelectorAll("[data-tab]")) {
    button.classList.toggle("current", button.dataset.tab === name);
    button.onclick = () => open(button.dataset.tab);
    byId(button.dataset.tab).hidden = button.dataset.tab !== name;
  }
  tab.shown();
}

/** A live page is sent the structure only when that has changed, and only the frames that it lacks. */
function take(news) {
  const { dependencies, passes } = tabs;
  if (news.groups) dependencies.takeStructure(news);
  if (!news.frames) return;
  const frames = new Map([...dependencies.frames, ...news.frames].map((frame) => [frame.number, frame]));
  const kept = (news.kept ?? [...frames.keys()]).map((number) => frames.get(number)).filter(Boolean);
  // A frame's times and pixels are filled in after it has been sent once.
  const latest = JSON.stringify(kept.at(-1));
  if (news.groups || latest !== latestFrame) dependencies.takeFrames(kept, news.selected);
  latestFrame = latest;
  known = { revision: news.revision, frame: kept.at(-1)?.number };
  if (state.draft) return;
  if (news.passes) passes.take(news.passes);
  passes.takeTimes(kept.at(-1)?.gpu_times ?? {});
  if (news.device) byId("status").textContent = `${state.live ? "Live on" : "Recorded on"} ${news.device}`;
}

async function follow() {
  if (state.draft) await tabs.passes.watch();
  if (!state.draft || tab === tabs.dependencies) take(await call("state", known));
}

addEventListener("keydown", (event) => {
  const command = event.ctrlKey || event.metaKey;
  const typing = event.target.matches("input:not([type=checkbox]), select") || byId("catalog").open;
  if (typing && !(command && event.key === "s")) return;
  if (event.key === "f" && !command) tab.fit();
  else if (tab.key(event)) event.preventDefault();
});

open(state.draft ? "passes" : "dependencies");
if (state.draft) tabs.passes.take(state.draft);
take(state);
if (state.live) keepAsking(follow, POLL_MILLISECONDS);
