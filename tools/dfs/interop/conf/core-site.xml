<!-- Hadoop's shell runs with its defaults, but will not start without this file. -->
<configuration/>
