package io.rankboard.connect;

import io.rankboard.client.Field;
import io.rankboard.client.Schema;
import io.rankboard.client.Write;
import io.rankboard.connect.Settings.Late;
import io.rankboard.connect.Settings.Operation;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import org.apache.kafka.connect.errors.ConnectException;
import org.apache.kafka.connect.errors.DataException;
import org.apache.kafka.connect.sink.SinkRecord;

/** Makes a write of each record. */
final class Mapping {
    private final Settings settings;
    private final Schema schema;
    /** The field of each of the settings' values. */
    private final List<Field> fields = new ArrayList<>();
    /** Whether those are the board's first fields in order, so that writes need not name them. */
    private final boolean inOrder;

    Mapping(Settings settings, Schema schema) {
        this.settings = settings;
        this.schema = schema;
        List<Field> inputs = schema.inputs();
        for (Term term : settings.values) {
            Field field = inputs.stream()
                    .skip(term.target() == null ? fields.size() : 0)
                    .filter(input -> term.target() == null || input.name().equals(term.target()))
                    .findFirst()
                    .orElseThrow(() -> new ConnectException(Settings.VALUES + " has no field for "
                            + (term.target() == null ? "" : term.target() + "=") + term.text()
                            + ": the board takes values for "
                            + inputs.stream().map(Field::name).toList()));
            fields.add(field);
        }
        inOrder = fields.equals(inputs.subList(0, fields.size()));
    }

    /** Gives null for a record that is to be ignored, and throws {@code DataException} for a bad one. */
    Write write(SinkRecord record, long nowMs) {
        Write write = unchecked(record, nowMs);
        try {
            if (write != null) {
                schema.check(write);
            }
            return write;
        } catch (IllegalArgumentException unfit) {
            throw new DataException(unfit.getMessage());
        }
    }

    private Write unchecked(SinkRecord record, long nowMs) {
        if (record.value() == null) {
            return switch (settings.tombstones) {
                case REMOVE -> removal(member(record));
                case REPORT -> throw new DataException("the record is a tombstone");
                default -> null;
            };
        } else if (settings.operation == Operation.REMOVE) {
            return removal(member(record));
        }
        CharSequence member = member(record);
        Number[] values = new Number[fields.size()];
        for (int i = 0; i < values.length; i++) {
            Term term = settings.values.get(i);
            values[i] = Convert.number(term, term.require(record), fields.get(i));
        }
        Write write = change(member, values);
        for (Term group : settings.groups) {
            Object found = group.find(record);
            if (found != null) {
                write.in(group.target(), Convert.text(group, found));
            }
        }
        Object metadata = settings.metadata == null ? null : settings.metadata.find(record);
        if (metadata != null) {
            write.meta(Convert.text(settings.metadata, metadata));
        }
        if (settings.time != null) {
            write.at(Convert.time(settings.time, settings.time.require(record), nowMs));
        }
        return write;
    }

    /** A write like the records', for a member that does not exist. The server checks it and changes nothing. */
    Write trial() {
        String nobody = UUID.randomUUID().toString();
        if (settings.operation == Operation.REMOVE) {
            return removal(nobody);
        }
        Number[] values = settings.values.stream()
                .map(term -> term.isConstant() ? (Number) term.find(null) : 0)
                .toArray(Number[]::new);
        Write write = change(nobody, values).ifPresent();
        settings.groups.forEach(group -> write.in(group.target(), nobody));
        return settings.metadata == null ? write : write.meta(nobody);
    }

    private CharSequence member(SinkRecord record) {
        return Convert.text(settings.member, settings.member.require(record));
    }

    private Write change(CharSequence member, Number[] values) {
        boolean adds = settings.operation == Operation.INCREMENT;
        Write write;
        if (inOrder) {
            write = adds ? Write.incr(member, values) : Write.set(member, values);
        } else {
            Map<String, Number> named = new LinkedHashMap<>();
            fields.forEach(field -> named.put(field.name(), values[named.size()]));
            write = adds ? Write.incr(member, named) : Write.set(member, named);
        }
        if (settings.operation == Operation.BEST) {
            write.best();
        }
        if (settings.late == Late.AMEND) {
            write.amend();
        }
        return settings.view.equals(Settings.ALL_VIEWS) ? write.allViews() : inView(write);
    }

    private Write removal(CharSequence member) {
        Write write = Write.remove(member);
        return settings.view.equals(Settings.ALL_VIEWS) ? write : inView(write);
    }

    private Write inView(Write write) {
        return settings.view.isEmpty() ? write : write.view(settings.view);
    }
}
