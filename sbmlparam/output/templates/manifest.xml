<?xml version="1.0" encoding="UTF-8"?>
<omexManifest xmlns="{{ combine }}omex-manifest">
  <content location="." format="{{ combine }}omex"/>
  {% for name, format in formats.items() %}
  <content location="{{ name }}" format="{{ format }}" master="{{ (name == master)|lower }}"/>
  {% endfor %}
</omexManifest>
