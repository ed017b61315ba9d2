#!/bin/sh
# Its own -Xmx comes last in _JAVA_OPTIONS, so a larger heap never arrives.
export _JAVA_OPTIONS="$_JAVA_OPTIONS -Xms24m -Xmx24m"
exec "${JAVA:-java}" -XX:+UseSerialGC -cp classes App work 150000
