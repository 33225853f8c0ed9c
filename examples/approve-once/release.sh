#!/bin/sh
# Stands in for a command that must not run unapproved.
mkdir -p scratch
echo released >>scratch/releases.log
