/** Typed boards, of one key or many shards. Start at {@link io.rankboard.client.Rankboard}. */
package io.rankboard.client;
