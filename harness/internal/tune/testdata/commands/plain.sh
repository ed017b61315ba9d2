#!/bin/sh
# The control: an ordinary start script, whose young generation is far too small.
exec "${JAVA:-java}" -XX:+UseSerialGC -Xms256m -Xmx256m -Xmn8m -cp classes App work 150000
