package io.rankboard.demo;

import io.rankboard.client.Board;
import io.rankboard.client.Query;
import io.rankboard.client.Row;
import java.math.BigDecimal;
import java.math.RoundingMode;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.function.Predicate;

/** Works out every ranking from the orders alone, and compares the board with that. */
final class Audit {
    private static final class Sums {
        long deliveries;
        long metres;
        long onTime;
        long complaints;

        List<BigDecimal> score() {
            BigDecimal km = BigDecimal.valueOf(metres, 3);
            BigDecimal punctuality = rate(onTime);
            BigDecimal complaintRate = rate(complaints);
            BigDecimal total = BigDecimal.valueOf(deliveries).add(km.movePointLeft(1));
            if (punctuality != null) {
                total = total.add(punctuality.scaleByPowerOfTen(2))
                        .subtract(complaintRate.multiply(BigDecimal.valueOf(200)));
            }
            return Arrays.asList(
                    total,
                    BigDecimal.valueOf(deliveries),
                    km,
                    BigDecimal.valueOf(onTime),
                    BigDecimal.valueOf(complaints),
                    punctuality,
                    complaintRate);
        }

        private BigDecimal rate(long count) {
            return deliveries < 10
                    ? null
                    : BigDecimal.valueOf(count).divide(BigDecimal.valueOf(deliveries), 3, RoundingMode.HALF_UP);
        }
    }

    private final List<Order> orders;
    private int rankings;

    Audit(List<Order> orders) {
        this.orders = orders;
    }

    /** Gives the number of rankings that it compared, or throws at the first difference. */
    int check(Board board) {
        compare("the country", board.rows().toList(), order -> true, Order::rider);
        compare("the cities", board.ranking(Query.of().by("city")).top(100), order -> true, Order::city);
        for (String city : Fleet.CITIES) {
            Predicate<Order> inCity = order -> order.city().equals(city);
            compare(city, board.ranking(Query.of().in("city", city)).rows().toList(), inCity, Order::rider);
            for (String district : Fleet.DISTRICTS) {
                String name = city + "/" + district;
                List<Row> rows =
                        board.ranking(Query.of().in("district", name)).rows().toList();
                compare(name, rows, inCity.and(order -> order.district().equals(district)), Order::rider);
            }
        }
        return rankings;
    }

    private void compare(String name, List<Row> rows, Predicate<Order> counts, Function<Order, String> member) {
        Map<String, Sums> sums = new HashMap<>();
        orders.stream().filter(counts).forEach(order -> {
            Sums own = sums.computeIfAbsent(member.apply(order), key -> new Sums());
            own.deliveries++;
            own.metres += order.metres();
            own.onTime += order.onTime() ? 1 : 0;
            own.complaints += order.complaint() ? 1 : 0;
        });
        // The rates follow from the values before them, so they decide no tie.
        Comparator<String> order = (a, b) -> Arrays.compare(
                sums.get(b).score().subList(0, 5).toArray(BigDecimal[]::new),
                sums.get(a).score().subList(0, 5).toArray(BigDecimal[]::new));
        List<String> expected = new ArrayList<>(sums.keySet());
        expected.sort(order.thenComparing(Comparator.naturalOrder()));
        if (rows.size() != expected.size()) {
            throw new IllegalStateException(name + " has " + rows.size() + " rows, not " + expected.size());
        }
        for (int i = 0; i < rows.size(); i++) {
            Row row = rows.get(i);
            List<BigDecimal> score = sums.get(expected.get(i)).score();
            if (row.rank() != i + 1
                    || !row.member().equals(expected.get(i))
                    || !row.score().values().equals(score)) {
                throw new IllegalStateException(
                        name + " has " + row + ", where the orders give " + expected.get(i) + " " + score);
            }
        }
        rankings++;
    }
}
