INSERT INTO stock (sku, n)
SELECT 'teapot', 100
WHERE NOT EXISTS (SELECT 1 FROM stock WHERE sku = 'teapot');
