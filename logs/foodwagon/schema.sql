-- Generated example; see README.md beside this file.
CREATE TABLE foodwagon.orders (
  order_id INT64,
  customer_id INT64,
  restaurant_id INT64,
  order_date DATE,
  restaurant_ratings FLOAT64,
  order_total FLOAT64,
  city STRING,
  status STRING
);
