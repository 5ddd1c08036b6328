; A per-user installer that needs no administrator rights. build.py defines VERSION, FROZEN, ICON and PACKAGE.
Unicode true
ManifestDPIAware true
RequestExecutionLevel user
SetCompressor /SOLID lzma
Name "Lossworks"
OutFile "${PACKAGE}"
; Fixed, so that the command's shim can name it in any language, and so that removing it takes nothing of the user's.
InstallDir "$LOCALAPPDATA\Programs\Lossworks"

!define WINDOW "$INSTDIR\lossworks-window.exe"
; This folder is already on the user's path, which NSIS would cut short if it were long and had to be edited.
!define SHIM "$LOCALAPPDATA\Microsoft\WindowsApps\lossworks.cmd"
!define ENTRY "Software\Microsoft\Windows\CurrentVersion\Uninstall\Lossworks"
!define MUI_ICON "${ICON}"
!define MUI_UNICON "${ICON}"
!define MUI_FINISHPAGE_RUN "${WINDOW}"
!include MUI2.nsh
!include Integration.nsh
!insertmacro MUI_PAGE_WELCOME
!insertmacro MUI_PAGE_INSTFILES
!insertmacro MUI_PAGE_FINISH
!insertmacro MUI_UNPAGE_CONFIRM
!insertmacro MUI_UNPAGE_INSTFILES
!insertmacro MUI_LANGUAGE English

; Windows will not delete a running program, so this also finds out whether it is open.
!macro RemoveProgram
  again:
  ClearErrors
  Delete "${WINDOW}"
  Delete "$INSTDIR\lossworks.exe"
  IfErrors 0 closed
  MessageBox MB_RETRYCANCEL|MB_ICONEXCLAMATION "Close Lossworks first." /SD IDCANCEL IDRETRY again
  Abort
  closed:
  RMDir /r "$INSTDIR\_internal"
!macroend

Section
  StrCpy $INSTDIR "$LOCALAPPDATA\Programs\Lossworks"
  !insertmacro RemoveProgram
  SetOutPath "$INSTDIR"
  File /r "${FROZEN}\*"
  WriteUninstaller "$INSTDIR\uninstall.exe"
  CreateShortcut "$SMPROGRAMS\Lossworks.lnk" "${WINDOW}"

  CreateDirectory "$LOCALAPPDATA\Microsoft\WindowsApps"
  FileOpen $0 "${SHIM}" w
  FileWrite $0 '@"%LOCALAPPDATA%\Programs\Lossworks\lossworks.exe" %*$\r$\n'
  FileClose $0

  WriteRegStr HKCU "Software\Classes\.lossworks" "" "Lossworks.Project"
  WriteRegStr HKCU "Software\Classes\Lossworks.Project" "" "Lossworks project"
  WriteRegStr HKCU "Software\Classes\Lossworks.Project\DefaultIcon" "" "${WINDOW},0"
  WriteRegStr HKCU "Software\Classes\Lossworks.Project\shell\open\command" "" '"${WINDOW}" "%1"'
  ${NotifyShell_AssocChanged}

  WriteRegStr HKCU "${ENTRY}" DisplayName "Lossworks"
  WriteRegStr HKCU "${ENTRY}" DisplayVersion "${VERSION}"
  WriteRegStr HKCU "${ENTRY}" DisplayIcon "${WINDOW}"
  WriteRegStr HKCU "${ENTRY}" UninstallString '"$INSTDIR\uninstall.exe"'
  WriteRegDWORD HKCU "${ENTRY}" NoModify 1
  WriteRegDWORD HKCU "${ENTRY}" NoRepair 1
SectionEnd

Section Uninstall
  !insertmacro RemoveProgram
  Delete "$INSTDIR\NOTICES.txt"
  Delete "$INSTDIR\uninstall.exe"
  RMDir "$INSTDIR"
  Delete "$SMPROGRAMS\Lossworks.lnk"
  Delete "${SHIM}"
  DeleteRegKey HKCU "Software\Classes\.lossworks"
  DeleteRegKey HKCU "Software\Classes\Lossworks.Project"
  DeleteRegKey HKCU "${ENTRY}"
  ${NotifyShell_AssocChanged}
SectionEnd
