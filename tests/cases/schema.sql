-- The catalog of every case. Other tables have no known columns. The time is 2025-03-10 08:30 UTC, a Monday.
CREATE TABLE shop.orders (id INT64, customer INT64, day DATE, at TIMESTAMP, rating FLOAT64, region STRING, amount NUMERIC);
CREATE TABLE shop.customers (id INT64, name STRING, country STRING, address STRUCT<city STRING, zip STRING>);
CREATE TABLE shop.refunds (order_id INT64, day DATE, reason STRING);
CREATE TABLE eu.stock (item INT64);
CREATE TABLE us.stock (item INT64);
CREATE VIEW shop.recent AS SELECT id, region AS area, amount, rating FROM orders WHERE day >= '2025-01-01';
CREATE VIEW shop.loop AS SELECT * FROM shop.loop;
CREATE VIEW shop.external AS SELECT * FROM crm.leads;
