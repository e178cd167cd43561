package shop;

import io.rankboard.client.Query;
import io.rankboard.client.Row;
import io.rankboard.client.Score;
import io.rankboard.client.Status;
import io.rankboard.client.Write;
import io.rankboard.client.error.RankboardException;
import io.rankboard.client.error.RefusedException;
import io.rankboard.spring.Answer;
import io.rankboard.spring.Leaderboard;
import io.rankboard.spring.Leaderboards;
import java.math.BigDecimal;
import java.util.List;
import java.util.Map;
import org.springframework.http.HttpStatus;
import org.springframework.http.ProblemDetail;
import org.springframework.web.bind.annotation.ExceptionHandler;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.PathVariable;
import org.springframework.web.bind.annotation.PutMapping;
import org.springframework.web.bind.annotation.RequestParam;
import org.springframework.web.bind.annotation.RestController;
import org.springframework.web.server.ResponseStatusException;

@RestController
class Bestsellers {
    private static final Map<String, BigDecimal> PRICES =
            Map.of("lamp", new BigDecimal("49.90"), "rug", new BigDecimal("129.00"), "mug", new BigDecimal("8.50"));

    private static final Score UNSOLD =
            new Score(List.of("sold", "revenue"), List.of(BigDecimal.ZERO, BigDecimal.ZERO));
    private static final List<Row> STAFF_PICKS = List.of(Row.of(1, "rug", UNSOLD), Row.of(2, "lamp", UNSOLD));

    record Item(long rank, String product, BigDecimal sold, BigDecimal revenue) {
        static Item of(Row row) {
            return new Item(
                    row.rank(),
                    row.member(),
                    row.score().value("sold"),
                    row.score().value("revenue"));
        }
    }

    private final Leaderboard board;

    Bestsellers(Leaderboards boards) {
        board = boards.get("example:bestsellers");
    }

    @GetMapping("/bestsellers")
    Answer<List<Item>> top(@RequestParam(defaultValue = "all") String view) {
        return board.ranking(Query.of().view(view))
                .top(10)
                .orElse(() -> STAFF_PICKS)
                .map(rows -> rows.stream().map(Item::of).toList());
    }

    /** The order's number is the write's ID, so a customer who was told to try again is counted once. */
    @PutMapping("/products/{product}/orders/{order}")
    Status order(@PathVariable String product, @PathVariable long order) {
        BigDecimal price = PRICES.get(product);
        if (price == null) {
            throw new ResponseStatusException(HttpStatus.NOT_FOUND);
        }
        return board.write(Write.incr(product, 1, price).id("order-" + order)).status();
    }

    @ExceptionHandler
    ProblemDetail failed(RankboardException error) {
        return error instanceof RefusedException && error.getMessage().startsWith("ERR ")
                ? ProblemDetail.forStatusAndDetail(HttpStatus.BAD_REQUEST, error.getMessage())
                : ProblemDetail.forStatusAndDetail(HttpStatus.SERVICE_UNAVAILABLE, "Please try again.");
    }
}
