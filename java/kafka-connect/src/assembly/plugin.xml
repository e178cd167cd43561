<?xml version="1.0" encoding="UTF-8"?>
<assembly xmlns="http://maven.apache.org/ASSEMBLY/2.2.0">
  <id>plugin</id>
  <formats>
    <format>dir</format>
    <format>zip</format>
  </formats>
  <baseDirectory>rankboard-kafka-connect</baseDirectory>
  <dependencySets>
    <dependencySet>
      <scope>runtime</scope>
      <excludes>
        <!-- The worker's own is used. -->
        <exclude>org.slf4j:slf4j-api</exclude>
      </excludes>
    </dependencySet>
  </dependencySets>
  <fileSets>
    <fileSet>
      <directory>${project.basedir}/../..</directory>
      <outputDirectory>.</outputDirectory>
      <includes>
        <include>LICENSE*</include>
      </includes>
    </fileSet>
  </fileSets>
</assembly>
