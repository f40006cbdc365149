<!-- Settings for every Hadoop client here. The shell does not start without this file. -->
<configuration>
  <property><name>io.file.buffer.size</name><value>1048576</value></property>
  <!-- A client that does not ask for AES gets 3DES from an encrypting HDFS, which is ten times slower. -->
  <property><name>dfs.encrypt.data.transfer.cipher.suites</name><value>AES/CTR/NoPadding</value></property>
</configuration>
