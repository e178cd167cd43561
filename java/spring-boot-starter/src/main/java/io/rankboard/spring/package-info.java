/** Boards in Spring Boot. Declare them under {@code rankboard.boards}, and inject {@code Leaderboards}. */
package io.rankboard.spring;
