"""Python reads .pth files only where packages are installed. This has it read the build folder's,
so that TILEWRIGHT_DROP_IN works for a process that has both folders on its path."""

import os
import site
import sys

for folder in list(sys.path):
    if os.path.exists(os.path.join(folder, "tilewright.pth")):
        site.addsitedir(folder)
