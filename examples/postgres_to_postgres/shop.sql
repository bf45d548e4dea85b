CREATE TABLE customers (code BIGINT PRIMARY KEY, name TEXT NOT NULL UNIQUE);
CREATE TABLE orders (number BIGINT PRIMARY KEY, customer BIGINT NOT NULL REFERENCES customers, cents BIGINT NOT NULL);
CREATE PUBLICATION shop FOR TABLE customers, orders;

INSERT INTO customers VALUES (1, 'north'), (2, 'south');
INSERT INTO orders VALUES (1, 1, 1200), (2, 1, 350), (3, 2, 9900);
