"use strict";

// In the order of the document: by start, and callers first.
const boxes = [...document.querySelectorAll(".box")].map((element) => ({
  element,
  name: element.querySelector("text").textContent.toLowerCase(),
  depth: Number(element.dataset.depth),
  start: Number(element.dataset.start),
  end: Number(element.dataset.start) + Number(element.dataset.samples),
}));
const [all] = boxes;
const search = document.getElementById("search");

function zoom(focus) {
  const percent = (samples) => `${(100 * samples) / (focus.end - focus.start)}%`;
  for (const { element, depth, start, end } of boxes) {
    const from = Math.max(start, focus.start);
    const to = Math.min(end, focus.end);
    element.style.display = from < to ? "" : "none";
    element.classList.toggle("caller", depth < focus.depth);
    element.setAttribute("x", percent(from - focus.start));
    element.setAttribute("width", percent(Math.max(to - from, 0)));
  }
}

function find() {
  const wanted = search.value.toLowerCase();
  let samples = 0;
  let countedUpTo = 0; // A match below another adds no samples.
  for (const box of boxes) {
    const found = wanted !== "" && box !== all && box.name.includes(wanted);
    box.element.classList.toggle("found", found);
    if (found && box.start >= countedUpTo) {
      samples += box.end - box.start;
      countedUpTo = box.end;
    }
  }
  document.getElementById("found").textContent = wanted && `in ${((100 * samples) / all.end).toFixed(1)}% of the samples`;
}

for (const box of boxes) {
  box.element.addEventListener("click", () => zoom(box));
  box.element.addEventListener("mouseenter", () => {
    document.getElementById("details").textContent = box.element.querySelector("title").textContent;
  });
}
search.addEventListener("input", find);
document.addEventListener("keydown", (event) => {
  if (event.key === "Escape") {
    search.value = "";
    find();
    zoom(all);
  }
});
