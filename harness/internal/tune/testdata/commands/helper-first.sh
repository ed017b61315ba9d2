#!/bin/sh
# A short helper JVM, then the application. The application's log is the longer at the start, and the helper's once young is large.
"${JAVA:-java}" -XX:+UseSerialGC -Xms256m -Xmx256m -cp classes App helper || exit
exec "${JAVA:-java}" -XX:+UseSerialGC -Xms256m -Xmx256m -Xmn8m -cp classes App work 150000
