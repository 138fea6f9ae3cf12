"use strict";

const theme = document.getElementById("theme");
const prefersDark = matchMedia("(prefers-color-scheme: dark)");
const isDark = () => theme.getAttribute("aria-pressed") === "true";

function setTheme(dark) {
  document.documentElement.dataset.theme = dark ? "dark" : "light";
  theme.setAttribute("aria-pressed", dark);
}

setTheme(prefersDark.matches);
prefersDark.addEventListener("change", () => setTheme(prefersDark.matches));
theme.addEventListener("click", () => setTheme(!isDark()));
theme.hidden = false;

// Shows the cards whose keys hold every word, and says how many those are.
function applyFilter(text, tally) {
  const words = text.toLowerCase().split(/\s+/).filter(Boolean);
  let shown = 0;
  let all = 0;
  for (const section of document.querySelectorAll("section")) {
    let here = 0;
    for (const card of section.querySelectorAll("article")) {
      const key = card.dataset.key.toLowerCase();
      card.hidden = !words.every((word) => key.includes(word));
      here += !card.hidden;
      all += 1;
    }
    section.hidden = !here;
    section.querySelector(".count").textContent = here.toLocaleString("en");
    shown += here;
  }
  const counts = [shown, all].map((count) => count.toLocaleString("en"));
  tally.textContent = words.length ? `${counts.join(" of ")} shown` : "";
}

const filter = document.getElementById("filter");
if (filter) {
  const [field, tally] = filter.children;
  field.addEventListener("input", () => applyFilter(field.value, tally));
  filter.hidden = false;
}
