#!/bin/sh
# Replaces _JAVA_OPTIONS: neither logging nor changes arrive.
export _JAVA_OPTIONS="-Xms256m -Xmx256m -Xmn8m"
exec "${JAVA:-java}" -XX:+UseSerialGC -cp classes App work 150000
