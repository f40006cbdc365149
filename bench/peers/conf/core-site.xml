<!-- Settings for every Hadoop client here. -->
<configuration>
  <property><name>io.file.buffer.size</name><value>1048576</value></property>
</configuration>
