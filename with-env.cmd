@echo off
rem Run a command in this checkout's own virtual environment, which is made and kept up to date on the way.
setlocal
set "venv=%~dp0.venv"
if not defined PYTHON set "PYTHON=python"

"%PYTHON%" -c "import filecmp, os, sys; sys.exit(not (os.path.exists(sys.argv[1]) and filecmp.cmp(*sys.argv[1:], False)))" "%venv%\installed" "%~dp0pyproject.toml"
if not errorlevel 1 goto run
"%PYTHON%" -c "import sys; sys.version_info >= (3, 15) or sys.exit('clsyncbench needs Python 3.15 or newer; set PYTHON to one')"
if errorlevel 1 exit /b 2
echo Installing clsyncbench into %venv% 1>&2
"%PYTHON%" -m venv --clear "%venv%" 1>&2
if errorlevel 1 exit /b 2
"%venv%\Scripts\python.exe" -m pip install --quiet --editable "%~dp0.[dev]" 1>&2
if errorlevel 1 exit /b 2
copy /y "%~dp0pyproject.toml" "%venv%\installed" >nul

:run
set "PATH=%venv%\Scripts;%PATH%"
%*
exit /b %errorlevel%
