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
}
