#!/bin/sh
# What a start hook prints becomes context for the model.
echo 'This team never rewrites published history.'
