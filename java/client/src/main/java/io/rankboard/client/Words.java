package io.rankboard.client;

import io.rankboard.client.net.Reply;
import java.math.BigDecimal;
import java.time.Instant;
import java.util.Locale;

/** Reads the single values of replies. Nil reads as null. */
final class Words {
    private Words() {}

    static <E extends Enum<E>> E keyword(Class<E> kind, Reply reply) {
        return reply.isNil() ? null : Enum.valueOf(kind, reply.text().toUpperCase(Locale.ROOT));
    }

    static BigDecimal decimal(Reply reply) {
        return reply.isNil() ? null : new BigDecimal(reply.text());
    }

    static Instant time(Reply reply) {
        return reply.isNil() ? null : Instant.parse(reply.text());
    }
}
