<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <parent>
    <groupId>io.rankboard</groupId>
    <artifactId>rankboard-parent</artifactId>
    <version>0.1.0</version>
  </parent>

  <artifactId>rankboard-testkit</artifactId>
  <description>Real servers for tests, on private ports.</description>
</project>
