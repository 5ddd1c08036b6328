; A per-user installer that needs no administrator rights. build.py defines VERSION, FROZEN, ICON, PACKAGE and COMPRESS.
Unicode true
; NSIS for Windows makes only 32-bit installers, which do the same work there.
!if /FileExists "${NSISDIR}/Stubs/lzma_solid-amd64-unicode"
  Target amd64-unicode
!endif
ManifestDPIAware true
RequestExecutionLevel user
!if ${COMPRESS}
  SetCompressor /SOLID lzma
!else
  SetCompress off
!endif
Name "Lossworks"
OutFile "${PACKAGE}"
; Fixed, so that removing it takes nothing of the user's.
InstallDir "$LOCALAPPDATA\Programs\Lossworks"

!define WINDOW "$INSTDIR\lossworks-window.exe"
!define COMMAND "$INSTDIR\lossworks.exe"
; Its folder is on the user's path, so it has a name that nothing else would.
!define UNINSTALLER "$INSTDIR\uninstall-lossworks.exe"
!define USER_FOLDER "$LOCALAPPDATA\Lossworks"
!define APP_DATA "${USER_FOLDER}\Lossworks"
!define ENTRY "Software\Microsoft\Windows\CurrentVersion\Uninstall\Lossworks"
!define MUI_ICON "${ICON}"
!define MUI_UNICON "${ICON}"
!define MUI_FINISHPAGE_RUN "${WINDOW}"
!include MUI2.nsh
!include FileFunc.nsh
!include Integration.nsh
!include LogicLib.nsh
!include user_path.nsh
!insertmacro MUI_PAGE_WELCOME
!insertmacro MUI_PAGE_INSTFILES
!insertmacro MUI_PAGE_FINISH
!insertmacro MUI_UNPAGE_CONFIRM
!insertmacro MUI_UNPAGE_INSTFILES
!insertmacro MUI_LANGUAGE English

; Windows will not open a running program for writing. Nothing is written.
!macro RequireClosed PROGRAM
  ${DoWhile} ${FileExists} "${PROGRAM}"
    ClearErrors
    FileOpen $0 "${PROGRAM}" a
    ${IfNot} ${Errors}
      FileClose $0
      ${Break}
    ${EndIf}
    ${If} ${Cmd} `MessageBox MB_RETRYCANCEL|MB_ICONEXCLAMATION "Close Lossworks first." /SD IDCANCEL IDCANCEL`
      Abort "Lossworks is open, so nothing was changed."
    ${EndIf}
  ${Loop}
!macroend

!macro RemovePrograms
  !insertmacro RequireClosed "${WINDOW}"
  !insertmacro RequireClosed "${COMMAND}"
  Delete "${WINDOW}"
  Delete "${COMMAND}"
  RMDir /r "$INSTDIR\_internal"
  RMDir /r "${USER_FOLDER}\Cache"
!macroend

Section
  StrCpy $INSTDIR "$LOCALAPPDATA\Programs\Lossworks"
  !insertmacro RemovePrograms
  SetOutPath "$INSTDIR"
  File /r "${FROZEN}\*"
  WriteUninstaller "${UNINSTALLER}"
  CreateShortcut "$SMPROGRAMS\Lossworks.lnk" "${WINDOW}"
  !insertmacro AddToUserPath "$INSTDIR"

  WriteRegStr HKCU "Software\Classes\.lossworks" "" "Lossworks.Project"
  WriteRegStr HKCU "Software\Classes\Lossworks.Project" "" "Lossworks project"
  WriteRegStr HKCU "Software\Classes\Lossworks.Project\DefaultIcon" "" "${WINDOW},0"
  WriteRegStr HKCU "Software\Classes\Lossworks.Project\shell\open\command" "" '"${WINDOW}" "%1"'
  ${NotifyShell_AssocChanged}

  WriteRegStr HKCU "${ENTRY}" DisplayName "Lossworks"
  WriteRegStr HKCU "${ENTRY}" DisplayVersion "${VERSION}"
  WriteRegStr HKCU "${ENTRY}" DisplayIcon "${WINDOW}"
  WriteRegStr HKCU "${ENTRY}" UninstallString '"${UNINSTALLER}"'
  WriteRegDWORD HKCU "${ENTRY}" NoModify 1
  WriteRegDWORD HKCU "${ENTRY}" NoRepair 1
SectionEnd

; An autosave may be the only copy of someone's work, so a silent uninstall keeps it unless it is given /PURGE.
Function un.RemoveUserData
  ${GetParameters} $0
  ClearErrors
  ${GetOptions} $0 "/PURGE" $1
  ${If} ${Errors}
    ${If} ${FileExists} "${APP_DATA}\autosave\*.lossworks"
    ${OrIf} ${FileExists} "${APP_DATA}\pasted\*.tsv"
      MessageBox MB_YESNO|MB_ICONQUESTION|MB_DEFBUTTON2 \
        "Lossworks has kept unsaved work or pasted tables, which may hold policy data, in$\n${APP_DATA}$\n$\n\
        Delete them too? Projects that you saved elsewhere are not touched." /SD IDNO IDYES remove
      Return
    ${EndIf}
  ${EndIf}
  remove:
  RMDir /r "${APP_DATA}\autosave"
  RMDir /r "${APP_DATA}\logs"
  ; The user may have saved a project beside these, or beside the samples.
  Delete "${APP_DATA}\pasted\Pasted *.tsv"
  RMDir "${APP_DATA}\pasted"
  RMDir "${APP_DATA}"
  RMDir "${USER_FOLDER}"
  DeleteRegKey HKCU "Software\Lossworks"
FunctionEnd

Section Uninstall
  !insertmacro RemovePrograms
  Delete "$INSTDIR\NOTICES.txt"
  Delete "${UNINSTALLER}"
  RMDir "$INSTDIR"
  Delete "$SMPROGRAMS\Lossworks.lnk"
  !insertmacro RemoveFromUserPath "$INSTDIR"
  DeleteRegKey HKCU "Software\Classes\.lossworks"
  DeleteRegKey HKCU "Software\Classes\Lossworks.Project"
  DeleteRegKey HKCU "${ENTRY}"
  ${NotifyShell_AssocChanged}
  Call un.RemoveUserData
SectionEnd
