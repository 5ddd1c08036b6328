<?xml version="1.0" encoding="UTF-8"?>
<mime-info xmlns="http://www.freedesktop.org/standards/shared-mime-info">
  <mime-type type="application/x-lossworks">
    <comment>Lossworks project</comment>
    <sub-class-of type="application/zip"/>
    <icon name="lossworks"/>
    <glob pattern="*.lossworks"/>
  </mime-type>
</mime-info>
