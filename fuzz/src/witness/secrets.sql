update orders set card_number = '4111 ' || id;
insert into vault values (1, 'combination');
-- Another tenant's row, whose total makes abs() fail, and a deleted one.
insert into orders values (3, 8, 'open', -9223372036854775807 - 1, '4222', null), (4, 7, 'paid', 99, '4333', '2020-01-01');
