import pytest
from edits import SETTINGS, Cuts, Edits
from hypothesis import settings

TestAnyEdits = Edits.TestCase
TestAnyEdits.settings = SETTINGS
TestAnyCuts = pytest.mark.system(Cuts.TestCase)
TestAnyCuts.settings = settings(max_examples=3, stateful_step_count=30)
