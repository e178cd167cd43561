package io.rankboard.client;

import java.nio.charset.StandardCharsets;
import java.util.Arrays;

/**
 * A member, metadata or a group's value that need not be text. Wherever this library takes a {@code CharSequence}, it
 * sends these bytes as they are, and any other as UTF-8.
 */
public final class Bytes implements CharSequence, Comparable<Bytes> {
    private final byte[] array;

    Bytes(byte[] array) {
        this.array = array;
    }

    public static Bytes of(byte[] bytes) {
        return new Bytes(bytes.clone());
    }

    public static Bytes of(CharSequence text) {
        return new Bytes(raw(text));
    }

    static byte[] raw(CharSequence text) {
        return text instanceof Bytes bytes ? bytes.array : text.toString().getBytes(StandardCharsets.UTF_8);
    }

    public byte[] toByteArray() {
        return array.clone();
    }

    /** The bytes as UTF-8, with U+FFFD for those that are not. */
    @Override
    public String toString() {
        return new String(array, StandardCharsets.UTF_8);
    }

    @Override
    public int length() {
        return toString().length();
    }

    @Override
    public char charAt(int index) {
        return toString().charAt(index);
    }

    @Override
    public CharSequence subSequence(int start, int end) {
        return toString().subSequence(start, end);
    }

    @Override
    public int compareTo(Bytes other) {
        return Arrays.compareUnsigned(array, other.array);
    }

    @Override
    public boolean equals(Object other) {
        return other instanceof Bytes bytes && Arrays.equals(array, bytes.array);
    }

    @Override
    public int hashCode() {
        return Arrays.hashCode(array);
    }
}
