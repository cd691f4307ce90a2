-- SPDX-License-Identifier: GPL-2.0
-- A web server's log, and the links between its pages.
CREATE TABLE page(path TEXT UNIQUE, size INT, parent INT);
CREATE TABLE hit(time INT, page INT, status INT, agent TEXT);
INSERT INTO page SELECT '/docs/' || hex(value * 2654435761 % 65521) || '.html', value * 977 % 50000,
	value / 3 FROM generate_series(1, 600);
INSERT INTO hit SELECT 1700000000 + value * 7, value * value % 600 + 1,
	CASE value % 17 WHEN 0 THEN 404 WHEN 1 THEN 500 ELSE 200 END, 'agent/' || (value % 41)
	FROM generate_series(1, 2500);
CREATE INDEX hit_page ON hit(page);
SELECT status, count(*), sum(size) FROM hit LEFT JOIN page ON page.rowid = page GROUP BY status;
SELECT path, (SELECT count(*) FROM hit WHERE page = page.rowid) AS hits FROM page
	ORDER BY hits DESC, path LIMIT 20;
WITH RECURSIVE below(id, depth) AS (SELECT 1, 0 UNION ALL
	SELECT page.rowid, depth + 1 FROM page, below WHERE parent = id AND depth < 3)
	SELECT depth, count(*) FROM below GROUP BY depth;
DELETE FROM hit WHERE status = 500 OR agent IN ('agent/3', 'agent/7');
UPDATE page SET path = replace(path, 'docs', 'manual') WHERE size > 30000;
SELECT substr(agent, 7), min(time), max(time) FROM hit GROUP BY 1 ORDER BY 2 LIMIT 10;
