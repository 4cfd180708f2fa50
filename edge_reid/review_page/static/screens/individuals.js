// The catalogue.

import { replaceAddress } from "../address.js";
import { get, photoAddress } from "../api.js";
import { div, element, fill, link, quiet, thumbnail } from "../dom.js";
import { complain } from "../messages.js";
import { pager } from "../parts/pager.js";
import { counted } from "../words.js";

export async function individualsScreen({ parameters }) {
  const heading = element("h1");
  const list = div("");
  const search = element("input", { type: "search", ariaLabel: "Search", placeholder: "Search by name" });
  search.value = parameters.search ?? "";
  let pages = null;

  // Only the list is drawn again, so that typing is not interrupted.
  async function show(skip) {
    const wanted = { search: search.value, skip };
    const page = await get("individuals", wanted);
    if (wanted.search !== search.value) return;
    if (list.isConnected) replaceAddress("individuals", wanted);
    pages = pager(page, (first) => show(first).catch(complain));
    heading.textContent = counted(page.total, "individual");
    fill(
      list,
      div(
        "cards",
        page.items.map((each) => card(each, page.covers[each.id])),
      ),
      pages.node,
    );
  }

  function typing(text) {
    search.value = text;
    search.focus();
    search.oninput();
  }

  search.oninput = () => show(0).catch(complain);
  search.addEventListener("keydown", ({ key }) => key === "Enter" && list.querySelector("a")?.click());
  await show(parameters.skip);
  return {
    nodes: [div("bar", heading, search), list],
    keys: {
      ArrowLeft: () => pages.keys.ArrowLeft(),
      ArrowRight: () => pages.keys.ArrowRight(),
      "/": () => search.focus(),
    },
    typing,
  };
}

function card(individual, cover) {
  const picture = cover ? thumbnail(photoAddress(cover)) : div("no-picture", "no photo");
  return div(
    "card",
    link(`#individuals/${individual.id}`, picture, div("title", individual.name)),
    quiet(individual.species, counted(individual.photos, "photo"), counted(individual.sightings, "sighting")),
  );
}
