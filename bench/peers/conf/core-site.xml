<!-- Settings for every Hadoop client here. The shell does not start without this file. -->
<configuration>
  <property><name>io.file.buffer.size</name><value>1048576</value></property>
</configuration>
