; Editing the user's path. It is held in memory from Windows, as a string of NSIS would cut it at 1,024 characters.
!define CURRENT_USER -2147483647
!define PATH_BYTES 65536
!define TEXT_AS_STORED 0x10000006
!define EXPANDABLE_TEXT 2
!define NO_SUCH_VALUE 2

; Leaves the path in the memory at $0, and in $1 where FOLDER's entry starts, or 0. $2 is 0 unless it could not be read.
!macro ReadUserPath FOLDER
  System::Alloc ${PATH_BYTES}
  Pop $0
  System::Call 'advapi32::RegGetValueW(p ${CURRENT_USER}, w "Environment", w "Path", i ${TEXT_AS_STORED}, p 0, p r0, *i ${PATH_BYTES}) i .r2'
  ${If} $2 = ${NO_SUCH_VALUE}
    StrCpy $2 0
  ${EndIf}
  StrCpy $3 "${FOLDER};"
  System::Call 'shlwapi::StrStrIW(p r0, w r3) p .r1'
!macroend

!macro WriteUserPath MEMORY
  System::Call 'kernel32::lstrlenW(p ${MEMORY}) i .r5'
  IntOp $5 $5 + 1
  IntOp $5 $5 * ${NSIS_CHAR_SIZE}
  System::Call 'advapi32::RegSetKeyValueW(p ${CURRENT_USER}, w "Environment", w "Path", i ${EXPANDABLE_TEXT}, p ${MEMORY}, i r5)'
  SendMessage ${HWND_BROADCAST} ${WM_SETTINGCHANGE} 0 "STR:Environment" /TIMEOUT=1000
!macroend

!macro AddToUserPath FOLDER
  !insertmacro ReadUserPath "${FOLDER}"
  ${If} $2 = 0
  ${AndIf} $1 P= 0
    IntOp $4 ${PATH_BYTES} * 2
    System::Alloc $4
    Pop $4
    System::Call 'kernel32::lstrcpyW(p r4, w r3)'
    System::Call 'kernel32::lstrcatW(p r4, p r0)'
    !insertmacro WriteUserPath r4
    System::Free $4
  ${EndIf}
  System::Free $0
!macroend

!macro RemoveFromUserPath FOLDER
  !insertmacro ReadUserPath "${FOLDER}"
  ${If} $2 = 0
  ${AndIf} $1 P<> 0
    ; What follows the entry is moved over it.
    StrLen $4 $3
    IntOp $4 $4 * ${NSIS_CHAR_SIZE}
    IntPtrOp $4 $1 + $4
    System::Call 'kernel32::lstrlenW(p r4) i .r5'
    IntOp $5 $5 + 1
    IntOp $5 $5 * ${NSIS_CHAR_SIZE}
    System::Call 'kernel32::RtlMoveMemory(p r1, p r4, p r5)'
    !insertmacro WriteUserPath r0
  ${EndIf}
  System::Free $0
!macroend
