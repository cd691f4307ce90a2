// SPDX-License-Identifier: GPL-2.0
// Zoom and search for flame graphs, and the views of code. Names are only ever read and written as text.
"use strict";

function showHottest(pane) {
	const share = cell => parseInt(cell.style.getPropertyValue("--share"));
	const cell = Array.from(pane.querySelectorAll(".heat")).find(each => share(each) === 100);

	if (cell)
		pane.scrollTop = cell.parentNode.offsetTop - pane.clientHeight / 3;
}

function openCode(id) {
	const view = document.getElementById(id);

	for (const other of document.querySelectorAll(".code.open"))
		other.classList.remove("open");
	if (!view?.classList.contains("code"))
		return null;
	view.classList.add("open");
	view.querySelectorAll(".scroll").forEach(showHottest);
	return view;
}

// A click on a line marks its instructions, and one on an instruction its line.
function markLine(row) {
	for (const pane of row.closest(".code").querySelectorAll(".scroll")) {
		let first = null;

		for (const each of pane.querySelectorAll("tr[data-line]"))
			if (each.classList.toggle("chosen", each.dataset.line === row.dataset.line))
				first ??= each;
		if (first && !pane.contains(row))
			pane.scrollTop = first.offsetTop - pane.clientHeight / 3;
	}
}

function enliven(flame, search, status) {
	const frames = Array.from(flame.children, element => {
		const number = name => Number(element.style.getPropertyValue(name));

		return { element, x: number("--x"), n: number("--n") };
	});

	flame.addEventListener("click", event => {
		const chosen = frames.find(frame => frame.element === event.target);

		if (!chosen)
			return;
		flame.style.setProperty("--from", chosen.x);
		flame.style.setProperty("--span", chosen.n);
		for (const { element, x, n } of frames)
			element.hidden = x >= chosen.x + chosen.n || x + n <= chosen.x;
		if (event.target.dataset.code && !openCode("code" + event.target.dataset.code))
			status.textContent = "The page has the code of the hottest functions. trbe annotate has the others.";
	});

	flame.addEventListener("mouseover", event => {
		if (event.target.title)
			status.textContent = event.target.title.replaceAll("\n", " \u2014 ");
	});

	// A frame comes before those that it called, which must not count twice.
	search.addEventListener("input", () => {
		let sum = 0, covered = 0;

		for (const { element, x, n } of frames) {
			const found = search.value !== "" && element.textContent.includes(search.value);

			element.classList.toggle("found", found);
			if (found && x >= covered) {
				sum += n;
				covered = x + n;
			}
		}
		status.textContent = search.value &&
			`${sum.toLocaleString("en")} ${flame.dataset.unit} in the marked frames ` +
			`(${(100 * sum / frames[0].n).toFixed(2)}%)`;
	});
}

for (const graph of document.querySelectorAll(".graph"))
	enliven(...[".flame", ".search", ".status"].map(name => graph.querySelector(name)));

document.addEventListener("click", event => {
	const link = event.target.closest("a[href^='#code']"), row = event.target.closest("tr[data-line]");

	if (link)
		openCode(link.hash.slice(1));
	else if (row)
		markLine(row);
});
document.body.classList.add("live");
addEventListener("hashchange", () => openCode(location.hash.slice(1))?.scrollIntoView());
openCode(location.hash.slice(1));
