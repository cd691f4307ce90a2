-- SPDX-License-Identifier: GPL-2.0
-- A shop: customers and their orders.
CREATE TABLE customer(id INTEGER PRIMARY KEY, name TEXT, city TEXT);
CREATE TABLE sale(id INTEGER PRIMARY KEY, customer INT, item TEXT, price REAL, day INT);
CREATE INDEX sale_customer ON sale(customer, day);
BEGIN;
INSERT INTO customer SELECT value, printf('name%05d', value * 7919 % 10007), 'city' || (value % 23)
	FROM generate_series(1, 400);
INSERT INTO sale SELECT value, value * 31 % 400 + 1, 'item' || (value * 17 % 97),
	value * 13 % 1000 / 10.0, value % 365 FROM generate_series(1, 2000);
COMMIT;
SELECT city, count(*), round(sum(price), 2) FROM sale JOIN customer ON customer.id = customer
	GROUP BY city ORDER BY 3 DESC;
SELECT name FROM customer WHERE name LIKE '%12%' ORDER BY name;
SELECT item, max(price) FROM sale WHERE day BETWEEN 50 AND 200 GROUP BY item HAVING count(*) > 8;
UPDATE sale SET price = price * 1.1, day = day + 1 WHERE customer % 5 = 0;
DELETE FROM sale WHERE day < 40;
SELECT count(*) FROM customer c WHERE EXISTS (SELECT 1 FROM sale WHERE customer = c.id AND price > 90);
SELECT count(DISTINCT item), avg(price) FROM sale;
