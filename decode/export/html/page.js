// SPDX-License-Identifier: GPL-2.0
// Zoom and search for the flame graph. Names are only ever read and written as text.
"use strict";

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
	});

	flame.addEventListener("mouseover", event => {
		if (event.target.title)
			status.textContent = event.target.title.replace("\n", " \u2014 ");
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
			`${sum.toLocaleString("en")} instructions in the marked frames ` +
			`(${(100 * sum / frames[0].n).toFixed(2)}%)`;
	});
}

if (document.getElementById("flame"))
	enliven(...["flame", "search", "status"].map(id => document.getElementById(id)));
