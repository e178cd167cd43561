package io.rankboard.client.net;

import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.List;

/** The words of one command. */
public final class Command {
    private final List<byte[]> words = new ArrayList<>();

    private Command() {}

    public static Command of(Object... words) {
        return new Command().add(words);
    }

    /** Adds byte arrays as they are, and anything else as its text in UTF-8. */
    public Command add(Object... more) {
        for (Object word : more) {
            words.add(word instanceof byte[] bytes ? bytes : word.toString().getBytes(StandardCharsets.UTF_8));
        }
        return this;
    }

    public Command addAll(List<byte[]> more) {
        words.addAll(more);
        return this;
    }

    public Command addIf(boolean wanted, Object... more) {
        return wanted ? add(more) : this;
    }

    public List<byte[]> words() {
        return words;
    }

    /** The command as it goes over the wire. */
    public byte[] toResp() {
        int size = digits(words.size()) + 3;
        for (byte[] word : words) {
            size = Math.addExact(size, digits(word.length) + 5 + word.length);
        }
        byte[] wire = new byte[size];
        int at = header(wire, 0, '*', words.size());
        for (byte[] word : words) {
            at = header(wire, at, '$', word.length);
            System.arraycopy(word, 0, wire, at, word.length);
            at = endLine(wire, at + word.length);
        }
        return wire;
    }

    private static int header(byte[] wire, int at, char kind, int number) {
        wire[at] = (byte) kind;
        int last = at + digits(number);
        for (int i = last, rest = number; i > at; i--, rest /= 10) {
            wire[i] = (byte) ('0' + rest % 10);
        }
        return endLine(wire, last + 1);
    }

    private static int endLine(byte[] wire, int at) {
        wire[at] = '\r';
        wire[at + 1] = '\n';
        return at + 2;
    }

    private static int digits(int number) {
        int count = 1;
        for (int rest = number; rest >= 10; rest /= 10) {
            count++;
        }
        return count;
    }
}
